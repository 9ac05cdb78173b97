package gitrepo

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	gitbinary "github.com/go-git/go-git/v5/utils/binary"
	"github.com/klauspost/compress/zlib"
)

// inflater reads objects in place. go-git's scanner would copy and checksum each byte twice on the way.
type inflater struct {
	source bytes.Reader
	zlib   io.ReadCloser
}

var inflaters = sync.Pool{New: func() any { return new(inflater) }}

// inflate reads the stream that source is at, which must be exactly size bytes and pass its checksum.
func (f *inflater) inflate(size uint64) (data []byte, err error) {
	if f.zlib == nil {
		f.zlib, err = zlib.NewReader(&f.source)
	} else {
		err = f.zlib.(zlib.Resetter).Reset(&f.source, nil)
	}
	if err != nil {
		return nil, err
	}
	data = make([]byte, size+1)
	if _, err := io.ReadFull(f.zlib, data[:size]); err != nil {
		return nil, err
	}
	if extra, err := f.zlib.Read(data[size:]); extra != 0 || !errors.Is(err, io.EOF) {
		return nil, errCorrupt
	}
	return data[:size], nil
}

func (p *pack) read(offset int64) (string, error) {
	f := inflaters.Get().(*inflater)
	data, err := p.object(f, offset, 0)
	if err == nil {
		inflaters.Put(f)
	}
	return string(data), err
}

// object returns the object at offset. depth is the length of the delta chain that led to it.
func (p *pack) object(f *inflater, offset int64, depth int) ([]byte, error) {
	if offset <= 0 || offset >= int64(len(p.data)) || depth > maxDeltaChain {
		return nil, errCorrupt
	}
	kind, size, err := f.header(p.data[offset:])
	switch {
	case err != nil:
		return nil, err
	case size > MaxFileSize && depth == 0 && !kind.IsDelta():
		return nil, ErrTooLarge
	case size > MaxFileSize || !kind.Valid():
		return nil, errCorrupt
	case !kind.IsDelta():
		return f.inflate(size)
	}
	baseOffset, err := p.baseOf(f, kind, offset)
	if err != nil {
		return nil, err
	}
	delta, err := f.inflate(size)
	if err != nil {
		return nil, err
	}
	// A delta starts with the sizes of its base and of its result.
	_, skip := binary.Uvarint(delta)
	if size, _ := binary.Uvarint(delta[max(skip, 0):]); size > MaxFileSize {
		return nil, errCorrupt
	}
	base, err := p.base(f, baseOffset, depth+1)
	if err != nil {
		return nil, err
	}
	return packfile.PatchDelta(base, delta)
}

// header reads an object's kind and size. The first byte holds a continuation bit, the kind, and the size's low four bits.
func (f *inflater) header(object []byte) (kind plumbing.ObjectType, size uint64, err error) {
	first := object[0]
	f.source.Reset(object[1:])
	if first&0x80 != 0 {
		size, err = binary.ReadUvarint(&f.source)
	}
	return plumbing.ObjectType(first >> 4 & 7), min(size, 1<<59)<<4 | uint64(first&0x0f), err
}

// baseOf reads where a delta's base is: so many bytes back, or under an id.
func (p *pack) baseOf(f *inflater, kind plumbing.ObjectType, offset int64) (int64, error) {
	if kind == plumbing.OFSDeltaObject {
		back, err := gitbinary.ReadVariableWidthInt(&f.source)
		return offset - back, err
	}
	id := make([]byte, sha1Size)
	if _, err := io.ReadFull(&f.source, id); err != nil {
		return 0, err
	}
	if offset, found := p.find(ID(id)); found {
		return offset, nil
	}
	return 0, errCorrupt
}

func (p *pack) base(f *inflater, offset int64, depth int) ([]byte, error) {
	p.mu.Lock()
	data, cached := p.bases[offset]
	p.mu.Unlock()
	if cached {
		return data, nil
	}
	data, err := p.object(f, offset, depth)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.basesSize += len(data); p.basesSize > maxCachedBases {
		p.bases, p.basesSize = map[int64][]byte{}, len(data)
	}
	p.bases[offset] = data
	return data, nil
}
