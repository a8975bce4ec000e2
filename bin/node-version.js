// Loaded by whatever Node the user has, so it keeps to old syntax.
export function isNewEnough(version) {
  const [major, minor] = version.replace("v", "").split(".").map(Number);
  return major > 24 || (major === 24 && minor >= 16);
}

export const tooOld = `Clawspan needs Node 24.16 or later, and this is ${process.version}: install it from https://nodejs.org`;
