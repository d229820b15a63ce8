// Edits as the text of a link. It is in the part after the `#`, which no server sees.

/** By path: a file's text, or `null` for a sample's file that has been deleted. */
export type Edits = Record<string, string | null>;

const LARGEST = 1 << 20;
const MOST_FILES = 200;

/** Only a pack's own files. So a link cannot bring a `packs.ron`, which would grant permissions. */
export const isPackPath = (path: string): boolean =>
  path.length < 200 && /^packs(\/[\p{L}\p{N}_][\p{L}\p{N}_.-]*){2,}$/u.test(path);

function checked(edits: unknown): Edits {
  const entries = typeof edits === "object" && edits !== null ? Object.entries(edits) : undefined;
  const isSound = ([path, text]: [string, unknown]): boolean => isPackPath(path) && (text === null || typeof text === "string");
  if (!entries?.every(isSound)) throw new Error("it holds something other than the files of packs");
  if (entries.length > MOST_FILES) throw new Error(`it has more than ${MOST_FILES} files`);
  return Object.fromEntries(entries);
}

export async function encode(edits: Edits): Promise<string> {
  const json = new Blob([JSON.stringify(checked(edits))]);
  if (json.size > LARGEST) throw new Error("it is larger than 1 MiB");
  const packed = await new Response(json.stream().pipeThrough(new CompressionStream("deflate"))).arrayBuffer();
  const letters = Array.from(new Uint8Array(packed), (byte) => String.fromCharCode(byte));
  return btoa(letters.join("")).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

export async function decode(code: string): Promise<Edits> {
  let [size, json] = [0, ""];
  try {
    const packed = Uint8Array.from(atob(code.replaceAll("-", "+").replaceAll("_", "/")), (letter) => letter.charCodeAt(0));
    const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
    const reader = unpacked.pipeThrough(new TextDecoderStream()).getReader();
    for (let piece; size <= LARGEST && !(piece = await reader.read()).done; size += piece.value.length) json += piece.value;
  } catch {
    throw new Error("it is damaged or cut short");
  }
  if (size > LARGEST) throw new Error("it is larger than 1 MiB");
  return checked(JSON.parse(json));
}
