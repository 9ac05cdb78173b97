package gitrepo

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
	"sort"
	"sync"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"
	gitbinary "github.com/go-git/go-git/v5/utils/binary"
	"github.com/klauspost/compress/zlib"
)

// The layout of a version 2 pack index: a header, 256 running totals by first
// byte, then a table each of ids, checksums, offsets and long offsets.
const (
	indexHeader = "\xfftOc\x00\x00\x00\x02"
	idsStart    = len(indexHeader) + 256*4
	sha1Size    = 20
	longOffset  = 1 << 31
)

// maxDeltaChain is git's own limit.
const maxDeltaChain = 4096

// errCorrupt is for an object that this reader cannot decode. objectStore then asks git for it.
var errCorrupt = errors.New("the object cannot be decoded")

// pack is a pack file and its index. It is safe for concurrent use.
type pack struct {
	// Both files are memory-mapped, so that the cost of opening a pack does not grow with the history.
	data, index []byte
	count       int
	bases       baseCache
}

func openPack(stem string) (*pack, error) {
	index, err := mapFile(stem + ".idx")
	if err != nil {
		return nil, err
	}
	p := &pack{index: index}
	if len(index) < idsStart || !bytes.HasPrefix(index, []byte(indexHeader)) {
		return nil, errors.Join(errCorrupt, syscall.Munmap(index))
	}
	if p.count = p.total(255); len(index) < idsStart+p.count*(sha1Size+8) {
		return nil, errors.Join(errCorrupt, syscall.Munmap(index))
	}
	if p.data, err = mapFile(stem + ".pack"); err != nil {
		return nil, errors.Join(err, syscall.Munmap(index))
	}
	return p, nil
}

func mapFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return syscall.Mmap(int(file.Fd()), 0, int(info.Size()), syscall.PROT_READ, syscall.MAP_SHARED)
}

func (p *pack) close() error { return errors.Join(syscall.Munmap(p.index), syscall.Munmap(p.data)) }

// total returns how many ids start with a byte up to first.
func (p *pack) total(first int) int {
	if first < 0 {
		return 0
	}
	return int(binary.BigEndian.Uint32(p.index[len(indexHeader)+4*first:]))
}

func (p *pack) find(id ID) (offset int64, found bool) {
	idAt := func(i int) []byte { return p.index[idsStart+i*sha1Size:][:sha1Size] }
	low, high := p.total(int(id[0])-1), min(p.total(int(id[0])), p.count)
	at := low + sort.Search(high-low, func(i int) bool { return string(idAt(low+i)) >= string(id) })
	if at >= high || string(idAt(at)) != string(id) {
		return 0, false
	}
	offsets := p.index[idsStart+p.count*(sha1Size+4):]
	short := binary.BigEndian.Uint32(offsets[4*at:])
	if short < longOffset {
		return int64(short), true
	}
	long := 4*p.count + 8*int(short-longOffset)
	if long+8 > len(offsets) {
		return 0, false
	}
	return int64(binary.BigEndian.Uint64(offsets[long:])), true
}

// inflater reads objects in place. go-git's scanner would copy and checksum each byte twice on the way.
type inflater struct {
	source bytes.Reader
	zlib   io.ReadCloser
	// chain and the buffers are reused, since most links of a chain are needed only to make the next.
	chain                 []packed
	delta, current, spare []byte
}

// packed is an object whose header has been read.
type packed struct {
	offset int64
	size   uint64
	// stream starts with its compressed bytes.
	stream []byte
}

var inflaters = sync.Pool{New: func() any { return new(inflater) }}

// inflate reads an object's stream into a buffer. It must be exactly the object's size and pass its checksum.
func (f *inflater) inflate(buffer []byte, object packed) (data []byte, err error) {
	if f.source.Reset(object.stream); f.zlib == nil {
		f.zlib, err = zlib.NewReader(&f.source)
	} else {
		err = f.zlib.(zlib.Resetter).Reset(&f.source, nil)
	}
	if err != nil {
		return nil, err
	}
	size := int(object.size)
	data = slices.Grow(buffer[:0], size+1)[:size+1]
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
	data, err := p.object(f, offset)
	if err != nil {
		return "", err
	}
	defer inflaters.Put(f)
	return string(data), nil
}

// object returns the object at offset, in memory that is good only until f is used again.
func (p *pack) object(f *inflater, offset int64) ([]byte, error) {
	data, err := p.descend(f, offset)
	if err != nil {
		return nil, err
	}
	for _, delta := range slices.Backward(f.chain) {
		if f.delta, err = f.inflate(f.delta, delta); err != nil {
			return nil, err
		}
		if data, err = patch(f.spare[:0], data, f.delta); err != nil {
			return nil, err
		}
		f.current, f.spare = data, f.current
		p.bases.offer(delta.offset, data)
	}
	return data, nil
}

// descend follows deltas from offset to an object that is whole or cached, and returns that. It leaves the deltas in f.chain.
func (p *pack) descend(f *inflater, offset int64) ([]byte, error) {
	for f.chain = f.chain[:0]; offset > 0 && offset < int64(len(p.data)) && len(f.chain) <= maxDeltaChain; {
		if data, cached := p.bases.get(offset); cached {
			return data, nil
		}
		kind, size, err := f.header(p.data[offset:])
		switch {
		case err != nil:
			return nil, err
		case size > MaxFileSize && len(f.chain) == 0 && !kind.IsDelta():
			return nil, ErrTooLarge
		case size > MaxFileSize || !kind.Valid():
			return nil, errCorrupt
		case !kind.IsDelta():
			if f.current, err = f.inflate(f.current, p.afterHeader(f, offset, size)); err == nil {
				p.bases.offer(offset, f.current)
			}
			return f.current, err
		}
		base, err := p.baseOf(f, kind, offset)
		if err != nil {
			return nil, err
		}
		f.chain, offset = append(f.chain, p.afterHeader(f, offset, size)), base
	}
	return nil, errCorrupt
}

// afterHeader returns the object whose header f has just read.
func (p *pack) afterHeader(f *inflater, offset int64, size uint64) packed {
	return packed{offset: offset, size: size, stream: p.data[len(p.data)-f.source.Len():]}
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
