package gitrepo

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"sort"
	"sync"
	"syscall"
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

// errCorrupt is for an object that this reader cannot decode. objectStore then asks git for it.
var errCorrupt = errors.New("the object cannot be decoded")

// pack is a pack file and its index. It is safe for concurrent use.
type pack struct {
	// Both files are memory-mapped, so that the cost of opening a pack does not grow with the history.
	data, index []byte
	count       int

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
