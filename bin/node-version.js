// Loaded by whatever Node the user has, so it keeps to old syntax.
export function isNewEnough(version) {
  const [major, minor] = version.replace("v", "").split(".").map(Number);
  return major > 26 || (major === 26 && minor >= 1);
}

export const tooOld = `Clawspan needs Node 26.1 or later, and this is ${process.version}: install it from https://nodejs.org`;
