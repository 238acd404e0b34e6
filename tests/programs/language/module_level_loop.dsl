"""A table that the module fills in a loop is there for the entry."""

import numpy as np

TABLE = np.zeros(256, dtype=np.uint32)
for i in range(256):
    c = i
    for _ in range(8):
        c = (c >> 1) ^ 0xEDB88320 if c & 1 else c >> 1
    TABLE[i] = c


def main(data: u8[n]):
    crc = np.uint32(0xFFFFFFFF)
    for byte in data:
        crc = TABLE[(crc ^ byte) & 0xFF] ^ (crc >> 8)
    return crc ^ 0xFFFFFFFF


# call: [1,2,3]
# want: 1438416925
