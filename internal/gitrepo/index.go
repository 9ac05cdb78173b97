package gitrepo

import (
	"encoding/binary"
	"math"
	"os"
	"slices"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
)

// index is go-git's index of a pack, with a smaller table for FindHash. go-git calls that for the base of
// each delta, and its own table is a map that takes six times the memory, for every object in the history.
type index struct {
	*idxfile.MemoryIndex
	// byOffset has a number for each object, in order. Its top 32 bits are the object's
	// offset, the next 8 its bucket in Names, and the last 24 its position in that bucket.
	byOffset func() []uint64
}

func readIndex(name string) (*index, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	x := &index{MemoryIndex: idxfile.NewMemoryIndex()}
	x.byOffset = sync.OnceValue(x.sortByOffset)
	return x, idxfile.NewDecoder(file).Decode(x.MemoryIndex)
}

func (x *index) sortByOffset() []uint64 {
	count, _ := x.Count()
	table := make([]uint64, 0, count)
	for bucket, offsets := range x.Offset32 {
		for position := range len(offsets) / 4 {
			offset := binary.BigEndian.Uint32(offsets[4*position:])
			table = append(table, uint64(offset)<<32|uint64(bucket)<<24|uint64(position))
		}
	}
	slices.Sort(table)
	return table
}

// FindHash returns the id of the object at an offset.
func (x *index) FindHash(offset int64) (hash plumbing.Hash, _ error) {
	if offset > math.MaxInt32 {
		// An index keeps the offsets past 2 GiB in another table.
		return x.MemoryIndex.FindHash(offset)
	}
	table := x.byOffset()
	at, _ := slices.BinarySearch(table, uint64(offset)<<32)
	if at == len(table) || table[at]>>32 != uint64(offset) {
		return hash, plumbing.ErrObjectNotFound
	}
	bucket, position := uint8(table[at]>>24), int(table[at]&(1<<24-1))
	copy(hash[:], x.Names[bucket][position*len(hash):])
	return hash, nil
}
