/** The console as text for a browser. The build makes it, in scripts/console-page.js. */
declare module "virtual:console-page" {
  export const SCRIPT: string;
  export const STYLE: string;
}
