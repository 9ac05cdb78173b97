package gitrepo

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"sort"
	"sync"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// The layout of a version 2 pack index: a header, 256 running totals by first
// byte, then a table each of ids, checksums, offsets and long offsets.
const (
	indexHeader = "\xfftOc\x00\x00\x00\x02"
	idsStart    = len(indexHeader) + 256*4
	sha1Size    = 20
	longOffset  = 1 << 31
)

const (
	// maxDeltaChain is git's own limit.
	maxDeltaChain = 4096
	// maxCachedBases bounds, in bytes, the objects kept because deltas build on them.
	maxCachedBases = 8 << 20
)

// errCorrupt sends a read on to git.
var errCorrupt = errors.New("the object cannot be decoded")

// pack is a pack file and its index. It is safe for concurrent use.
type pack struct {
	// Both are mapped, so that opening costs the same however long the history is.
	data, index []byte
	count       int
	scanners    sync.Pool

	mu        sync.Mutex
	bases     map[int64][]byte
	basesSize int
}

func openPack(stem string) (*pack, error) {
	index, err := mapFile(stem + ".idx")
	if err != nil {
		return nil, err
	}
	p := &pack{index: index, bases: map[int64][]byte{}}
	if len(index) < idsStart || !bytes.HasPrefix(index, []byte(indexHeader)) {
		return nil, errors.Join(errCorrupt, syscall.Munmap(index))
	}
	if p.count = p.total(255); len(index) < idsStart+p.count*(sha1Size+8) {
		return nil, errors.Join(errCorrupt, syscall.Munmap(index))
	}
	if p.data, err = mapFile(stem + ".pack"); err != nil {
		return nil, errors.Join(err, syscall.Munmap(index))
	}
	p.scanners.New = func() any { return packfile.NewScanner(shortReader{bytes.NewReader(p.data)}) }
	return p, nil
}

// shortReader keeps the scanner from reading pages ahead for objects of a few dozen bytes.
type shortReader struct{ *bytes.Reader }

func (r shortReader) Read(into []byte) (int, error) { return r.Reader.Read(into[:min(len(into), 256)]) }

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

func (p *pack) read(offset int64) (string, error) {
	scanner := p.scanners.Get().(*packfile.Scanner)
	data, err := p.object(scanner, offset, 0)
	if err == nil {
		p.scanners.Put(scanner)
	}
	return string(data), err
}

// object returns the object at offset, which depth deltas are waiting for.
func (p *pack) object(scanner *packfile.Scanner, offset int64, depth int) ([]byte, error) {
	header, err := scanner.SeekObjectHeader(offset)
	switch {
	case err != nil:
		return nil, err
	case header.Length > MaxFileSize && depth == 0 && !header.Type.IsDelta():
		return nil, ErrTooLarge
	case header.Length > MaxFileSize || header.Length < 0 || depth > maxDeltaChain:
		return nil, errCorrupt
	}
	var data bytes.Buffer
	data.Grow(int(header.Length))
	if size, _, err := scanner.NextObject(writerOnly{&data}); err != nil || size != header.Length {
		return nil, errors.Join(err, errCorrupt)
	}
	if !header.Type.IsDelta() {
		return data.Bytes(), nil
	}
	baseOffset, found := header.OffsetReference, true
	if header.Type == plumbing.REFDeltaObject {
		baseOffset, found = p.find(ID(header.Reference[:]))
	}
	// A delta starts with the sizes of its base and of its result.
	_, skip := binary.Uvarint(data.Bytes())
	if size, _ := binary.Uvarint(data.Bytes()[max(skip, 0):]); !found || size > MaxFileSize {
		return nil, errCorrupt
	}
	base, err := p.base(scanner, baseOffset, depth+1)
	if err != nil {
		return nil, err
	}
	return packfile.PatchDelta(base, data.Bytes())
}

// writerOnly hides a buffer's ReadFrom, which would grow it past the size that is known.
type writerOnly struct{ io.Writer }

func (p *pack) base(scanner *packfile.Scanner, offset int64, depth int) ([]byte, error) {
	p.mu.Lock()
	data, cached := p.bases[offset]
	p.mu.Unlock()
	if cached {
		return data, nil
	}
	data, err := p.object(scanner, offset, depth)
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
