package gitrepo

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// agree holds patch to go-git's answer. That one also refuses an empty base and the shortest deltas, which git never writes.
func agree(t *testing.T, base, delta []byte) (valid bool) {
	t.Helper()
	got, err := patch(nil, base, delta)
	want, wantErr := packfile.PatchDelta(base, delta)
	if len(base) > 0 && len(delta) >= 4 && len(want) <= MaxFileSize && ((err == nil) != (wantErr == nil) || !bytes.Equal(got, want)) {
		t.Fatalf("%.200x on %d bytes gives %d bytes and %v, want %d and %v", delta, len(base), len(got), err, len(want), wantErr)
	}
	return err == nil
}

func TestDeltasApplyAsGoGitAppliesThem(t *testing.T) {
	refused := 0
	for seed := range uint64(300) {
		dice := rand.New(rand.NewPCG(seed, 0))
		noise := func(most int) []byte {
			data := make([]byte, 1+dice.IntN(most))
			for i := range data {
				data[i] = byte(dice.Uint32())
			}
			return data
		}
		base := noise([]int{100, 3000, 200_000}[seed%3])
		target := slices.Concat(base[dice.IntN(len(base)):], noise(300), base[:dice.IntN(len(base))])
		delta := packfile.DiffDelta(base, target)
		if got, err := patch([]byte("kept"), base, delta); err != nil || string(got) != "kept"+string(target) {
			t.Fatalf("seed %d: got %d bytes and %v, want %d", seed, len(got), err, len(target))
		}
		for range 10 {
			damaged := slices.Clone(delta)
			damaged[dice.IntN(min(len(delta), 16))] = byte(dice.Uint32())
			for _, delta := range [][]byte{damaged, delta[:dice.IntN(len(delta))], append(slices.Clone(delta), noise(3)...)} {
				if !agree(t, base, delta) {
					refused++
				}
			}
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

func TestADeltaMakesNothingLargerThanAFileMayBe(t *testing.T) {
	base := make([]byte, zeroLength)
	for count, fits := range map[int]bool{MaxFileSize / zeroLength: true, MaxFileSize/zeroLength + 1: false} {
		sizes := binary.AppendUvarint(binary.AppendUvarint(nil, zeroLength), uint64(count*zeroLength))
		if _, err := patch(nil, base, append(sizes, bytes.Repeat([]byte{copies}, count)...)); (err == nil) != fits {
			t.Errorf("%d copies of the base: got %v", count, err)
		}
	}
}

func FuzzPatch(f *testing.F) {
	base := bytes.Repeat([]byte("a line of the base\n"), 8)
	f.Add(base, packfile.DiffDelta(base, slices.Concat(base[40:], []byte("new"), base[:70])))
	f.Fuzz(func(t *testing.T, base, delta []byte) { agree(t, base, delta) })
}
