// Windows takes these for devices, in every folder and with any suffix.
const DEVICE = /^(con|conin\$|conout\$|prn|aux|nul|(com|lpt)[\d¹²³]) *(\.|$)/i;

/**
 * Whether a name from elsewhere means one entry of its folder on every system. Windows reads a backslash as a
 * separator and a colon as a drive or a stream, and drops the dots and spaces at a name's end.
 */
export function isPlainName(name: string): boolean {
  return !/^$|[/\\:\p{Cc}]|[. ]$/u.test(name) && !DEVICE.test(name);
}
