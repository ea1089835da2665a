// Encodes arguments for the compiler.

const encoder = new TextEncoder();
const BASE64_CHUNK_BYTES = 8192;

/** Returns the name of the type of `value`. Unlike `instanceof`, it also works on a value of another realm. */
export function getTypeName(value: unknown): string {
  const tag = Object.prototype.toString.call(value);
  return tag === "[object Object]" ? "Object" : tag.slice("[object ".length, -1);
}

/** Throws unless `value` is an object with named keys. */
export function checkObject(name: string, value: unknown): void {
  if (getTypeName(value) !== "Object") throw new TypeError(`\`${name}\` must be an object, not ${getTypeName(value)}`);
}

/** Returns a copy of the bytes of text or of a buffer, and undefined for a value of another type. */
export function convertToBytes(value: unknown): Uint8Array | undefined {
  if (typeof value === "string") return encoder.encode(value);
  if (ArrayBuffer.isView(value)) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength).slice();
  return getTypeName(value) === "ArrayBuffer" ? new Uint8Array(value as ArrayBuffer).slice() : undefined;
}

/** Returns `value` as JSON. It throws for a value that `JSON.stringify` would silently replace. */
export function encodeJson(value: unknown): string {
  return JSON.stringify(value, function (this: Record<string, unknown>, key, converted) {
    return convertValue(key, converted, this[key]);
  });
}

/** `value` is the result of `toJSON` if `original` has that method. */
function convertValue(key: string, value: unknown, original: unknown): unknown {
  switch (typeof value) {
    case "string":
      // Slicing text can split a surrogate pair, which UTF-8 cannot represent.
      return value.toWellFormed();
    case "boolean":
    case "undefined":
      return value;
    case "number":
      if (Number.isFinite(value)) return value;
      throw new TypeError(`\`${key}\` is ${value}, which has no JSON form`);
  }
  if (ArrayBuffer.isView(original)) return encodeBase64(convertToBytes(original)!);
  if (value === null || Array.isArray(value)) return value;
  const typeName = getTypeName(value);
  if (typeName === "Object" || typeName === "Module") return value;
  if (typeName === "Map") return Object.fromEntries(value as Map<string, unknown>);
  throw new TypeError(`${key ? `\`${key}\`` : "the argument"} has the type ${typeName}, which has no JSON form`);
}

function encodeBase64(bytes: Uint8Array): string {
  let binary = "";
  for (let offset = 0; offset < bytes.length; offset += BASE64_CHUNK_BYTES) {
    binary += String.fromCharCode(...bytes.subarray(offset, offset + BASE64_CHUNK_BYTES));
  }
  return btoa(binary);
}
