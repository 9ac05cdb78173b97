package gitrepo

import (
	"crypto"
	"crypto/sha1"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	githash "github.com/go-git/go-git/v5/plumbing/hash"
)

// go-git hashes every object that it reads, by default with a slower SHA-1 that detects
// collisions. Git has made that check already, when it received the objects.
func init() {
	_ = githash.RegisterHash(crypto.SHA1, sha1.New) // It refuses only another kind of hash.
}

// pack reads one pack file with go-git. It is safe for concurrent use.
type pack struct {
	index *index
	file  billy.File
	// readers holds *packfile.Packfile values, each of which only one goroutine can use at a time.
	readers sync.Pool
}

// openPack opens stem.idx and stem.pack. The objects that deltas build on are kept in bases.
func openPack(stem string, bases cache.Object) (_ *pack, err error) {
	p := &pack{}
	if p.index, err = readIndex(stem + ".idx"); err != nil {
		return nil, err
	}
	if p.file, err = osfs.Default.Open(stem + ".pack"); err != nil {
		return nil, err
	}
	p.readers.New = func() any {
		file := cursor{p.file, io.NewSectionReader(p.file, 0, math.MaxInt64)}
		return packfile.NewPackfileWithCache(p.index, nil, file, bases, 0)
	}
	return p, nil
}

func (p *pack) has(id ID) bool {
	found, _ := p.index.Contains(id.hash())
	return found
}

func (p *pack) read(id ID) (string, error) {
	reader := p.readers.Get().(*packfile.Packfile)
	defer p.readers.Put(reader)
	offset, err := reader.FindOffset(id.hash())
	if err != nil {
		return "", err
	}
	// The size is asked for first, because go-git holds a whole object in memory.
	size, err := reader.GetSizeByOffset(offset)
	if err != nil {
		return "", err
	}
	if size > MaxFileSize {
		return "", ErrTooLarge
	}
	object, err := reader.Get(id.hash())
	if err != nil {
		return "", err
	}
	if object.Hash() != id.hash() {
		return "", fmt.Errorf("the pack holds %s in the place of %s", object.Hash(), id)
	}
	content, err := object.Reader()
	if err != nil {
		return "", err
	}
	defer content.Close()
	return readAll(content, size)
}

func (id ID) hash() (hash plumbing.Hash) {
	copy(hash[:], id)
	return hash
}

// cursor gives each reader of an open file its own position in it.
type cursor struct {
	billy.File
	own io.ReadSeeker
}

func (c cursor) Read(into []byte) (int, error) { return c.own.Read(into) }

func (c cursor) Seek(offset int64, whence int) (int64, error) { return c.own.Seek(offset, whence) }
