// An uncompressed ZIP archive, made here so that the images need not go back to the server.

const LARGEST = 2 ** 32 - 1; // Offsets have 32 bits.
const VERSION = 20;
const UTF8_NAMES = 0x800;
const DATE = 0x21; // 1 January 1980.
const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, crc) => {
  for (let bit = 0; bit < 8; bit += 1) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  return crc;
});

function crc32(bytes) {
  let crc = ~0;
  for (let at = 0; at < bytes.length; at += 1) crc = (crc >>> 8) ^ CRC_TABLE[(crc ^ bytes[at]) & 255];
  return ~crc;
}

const shorts = (...values) => Uint8Array.from(values.flatMap((value) => [value, value >>> 8]));
const longs = (...values) => shorts(...values.flatMap((value) => [value, value >>> 16]));

/** `members` is a list of [name, Blob]. */
export async function zip(members) {
  const entries = [];
  const listings = [];
  let offset = 0;
  for (const [path, blob] of members) {
    const name = new TextEncoder().encode(path);
    const crc = crc32(new Uint8Array(await blob.arrayBuffer()));
    const header = [shorts(VERSION, UTF8_NAMES, 0, 0, DATE), longs(crc, blob.size, blob.size), shorts(name.length, 0)];
    entries.push(new Blob([longs(0x04034b50), ...header, name, blob]));
    listings.push(longs(0x02014b50), shorts(VERSION), ...header, shorts(0, 0, 0), longs(0, offset), name);
    offset += entries.at(-1).size;
    if (offset >= LARGEST) throw new Error("the images are over 4 GB. Download the table alone");
  }
  const directory = new Blob(listings);
  const end = [longs(0x06054b50), shorts(0, 0, members.length, members.length), longs(directory.size, offset), shorts(0)];
  return new Blob([...entries, directory, ...end], { type: "application/zip" });
}
