package gitrepo

import "encoding/binary"

// A delta's instruction copies from the base if its top bit is set. Its low four bits then say which
// bytes of the offset follow, and the next three which of the length. Any other is a count of new bytes.
const (
	copies       = 0x80
	offsetBytes  = 4
	operandBytes = 7
	// zeroLength is what a copy's length of zero stands for.
	zeroLength = 1 << 16
)

// patch appends to into the object that delta makes of base. It is used in place of
// go-git's PatchDelta, which allocates a result for each link of a chain.
func patch(into, base, delta []byte) ([]byte, error) {
	baseSize, skip := binary.Uvarint(delta)
	size, skipMore := binary.Uvarint(delta[max(skip, 0):])
	if skip <= 0 || skipMore <= 0 || baseSize != uint64(len(base)) || size > MaxFileSize {
		return nil, errCorrupt
	}
	for delta = delta[skip+skipMore:]; len(delta) > 0; {
		var part []byte
		if part, delta = instruction(base, delta); len(part) == 0 || uint64(len(part)) > size {
			return nil, errCorrupt
		}
		into, size = append(into, part...), size-uint64(len(part))
	}
	if size > 0 {
		return nil, errCorrupt
	}
	return into, nil
}

// instruction returns the bytes that a delta's first instruction stands for, or none if it is corrupt.
func instruction(base, delta []byte) (part, rest []byte) {
	code, rest := delta[0], delta[1:]
	if code&copies == 0 {
		if int(code) > len(rest) {
			return nil, nil
		}
		return rest[:code], rest[code:]
	}
	var operands uint64
	for i := range operandBytes {
		if code>>i&1 == 0 {
			continue
		}
		if len(rest) == 0 {
			return nil, nil
		}
		operands, rest = operands|uint64(rest[0])<<(8*i), rest[1:]
	}
	offset, length := uint64(uint32(operands)), operands>>(8*offsetBytes)
	if length == 0 {
		length = zeroLength
	}
	if offset+length > uint64(len(base)) {
		return nil, nil
	}
	return base[offset : offset+length], rest
}
