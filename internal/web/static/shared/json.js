const LONG_INTEGER = /:-?\d{16,}[,}]/;

/** Is JSON.parse, except that integer tags which a double would round become BigInt values. */
export function parseJSON(text) {
  // A reviver is several times slower than plain parsing.
  if (!LONG_INTEGER.test(text)) return JSON.parse(text);
  const exactIntegersByObject = new WeakMap();
  return JSON.parse(text, function reviveTags(key, value, { source } = {}) {
    if (typeof value === "number" && /^-?\d+$/.test(source) && source !== String(value)) {
      exactIntegersByObject.set(this, { ...exactIntegersByObject.get(this), [key]: BigInt(source) });
    }
    const exactIntegers = key === "tags" && exactIntegersByObject.get(value);
    return exactIntegers ? { ...value, ...exactIntegers } : value;
  });
}
