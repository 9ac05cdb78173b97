package gitrepo

import (
	"bytes"
	"sync/atomic"
)

const (
	// maxCachedBases bounds a baseCache, in bytes.
	maxCachedBases = 8 << 20
	// baseSlots is a prime, so that offsets spread evenly.
	baseSlots = 8191
)

// baseCache keeps the objects that several deltas build on, by their offset in a pack.
// Each takes the place of the one in its slot, so it needs no lock.
type baseCache struct {
	slots [baseSlots]atomic.Pointer[cachedBase]
	// offered holds the offsets that were last offered.
	offered [baseSlots]atomic.Int64
	size    atomic.Int64
}

type cachedBase struct {
	offset int64
	data   []byte
}

func (c *baseCache) get(offset int64) (data []byte, cached bool) {
	if held := c.slots[offset%baseSlots].Load(); held != nil && held.offset == offset {
		return held.data, true
	}
	return nil, false
}

// offer keeps a copy of an object that has been offered before. Most are never needed a second time.
func (c *baseCache) offer(offset int64, data []byte) {
	if c.offered[offset%baseSlots].Swap(offset) == offset {
		c.put(offset, bytes.Clone(data))
	}
}

func (c *baseCache) put(offset int64, data []byte) {
	if c.size.Load()+int64(len(data)) > maxCachedBases {
		for slot := range c.slots {
			c.replace(slot, nil)
		}
	}
	c.size.Add(int64(len(data)))
	c.replace(int(offset%baseSlots), &cachedBase{offset, data})
}

func (c *baseCache) replace(slot int, with *cachedBase) {
	if old := c.slots[slot].Swap(with); old != nil {
		c.size.Add(-int64(len(old.data)))
	}
}
