package gitrepo

import "testing"

func TestTheBaseCacheIsBoundedAndNeverAnswersForAnotherOffset(t *testing.T) {
	var cache baseCache
	cache.put(1, []byte("first"))
	cache.put(1+baseSlots, []byte("second"))
	if data, cached := cache.get(1); cached {
		t.Errorf("an object that lost its slot is %q", data)
	}
	if data, _ := cache.get(1 + baseSlots); string(data) != "second" {
		t.Errorf("got %q", data)
	}
	large := make([]byte, maxCachedBases/3)
	for offset := range int64(10) {
		cache.put(offset, large)
	}
	held := 0
	for offset := range int64(10) {
		data, _ := cache.get(offset)
		held += len(data)
	}
	if held == 0 || held > maxCachedBases || int64(held) != cache.size.Load() {
		t.Errorf("it holds %d bytes, and counts %d", held, cache.size.Load())
	}
}

func TestTheBaseCacheKeepsACopyOfWhatIsOfferedTwice(t *testing.T) {
	var cache baseCache
	buffer := []byte("base")
	cache.offer(1+baseSlots, buffer)
	cache.offer(1, buffer)
	if data, cached := cache.get(1); cached {
		t.Errorf("an object that was offered once is kept as %q", data)
	}
	cache.offer(1, buffer)
	copy(buffer, "next")
	if data, _ := cache.get(1); string(data) != "base" {
		t.Errorf("got %q", data)
	}
}
