"""Record streams put together by hand."""

from odps.tunnel.checksum import Checksum

END_RECORD, COUNT, CHECKSUM = map(bytes.fromhex, ("80c0ff7f", "f0ffff7f", "f8ffff7f"))
FIELD = b"\x0a"


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def crc(*parts):
    checksum = Checksum()
    for part in parts:
        checksum.update_int(part - (part >> 31 << 32)) if isinstance(part, int) else checksum.update(part)
    return checksum.getvalue() & 0xFFFFFFFF


def body_of(wire, *summed):
    """One record of one field, given its bytes and what its checksum covers."""
    record_crc = crc(1, *summed)
    return FIELD + wire + END_RECORD + varint(record_crc) + COUNT + b"\2" + CHECKSUM + varint(crc(record_crc))


def string_body(text):
    return body_of(varint(len(text)) + text, text)
