import { bundledFolders, manifestIn } from "./bundled.js";

function component({ name, version, license }, type = "library") {
  const purl = `pkg:npm/${name.replace("@", "%40")}@${version}`;
  const [, group, bareName] = /^(?:(@[^/]+)\/)?(.+)$/.exec(name);
  const licenses = typeof license === "string" ? [{ expression: license }] : undefined;
  return { type, "bom-ref": purl, group, name: bareName, version, purl, licenses };
}

/** A bundler plugin that lists the bundled libraries in CycloneDX. With no date or serial number, each build writes the same. */
export function sbom() {
  return {
    name: "sbom",
    generateBundle(_options, bundle) {
      const root = component(manifestIn("."), "application");
      const all = bundledFolders(bundle).map((folder) => component(manifestIn(folder)));
      // One release may be installed in two folders.
      const components = new Map(all.map((each) => [each.purl, each]));
      const document = {
        bomFormat: "CycloneDX",
        specVersion: "1.6",
        version: 1,
        metadata: { component: root },
        components: [...components.values()],
        dependencies: [{ ref: root.purl, dependsOn: [...components.keys()] }],
      };
      this.emitFile({ type: "asset", fileName: "sbom.cdx.json", source: `${JSON.stringify(document, null, 2)}\n` });
    },
  };
}
