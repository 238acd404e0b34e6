"""CRC-32, a byte at a time through a table."""
import numpy as np


def main(data: u8[n]):
    table = np.empty(256, np.int64)
    for byte in range(256):
        entry = byte
        for _ in range(8):
            entry = (entry >> 1) ^ 0xEDB88320 if entry & 1 else entry >> 1
        table[byte] = entry
    crc = np.int64(0xFFFFFFFF)
    for i in range(n):
        crc = table[(crc ^ data[i]) & 0xFF] ^ (crc >> 8)
    return crc ^ 0xFFFFFFFF
