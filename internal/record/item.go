package record

import "strings"

// ItemKind is what an item is.
type ItemKind string

// The kinds of item.
const (
	Image   ItemKind = "image"
	Channel ItemKind = "channel"
	Stack   ItemKind = "stack"
)

// Item is an image, a channel or a stack, by the name that it has at one commit.
type Item struct {
	Kind ItemKind
	Name string
}

// ImageItem returns the item of the named image.
func ImageItem(name string) Item { return Item{Image, name} }

// StackItem returns the item of the named stack.
func StackItem(name string) Item { return Item{Stack, name} }

// ChannelItem returns the item of a channel, named as "web:production".
func ChannelItem(name string) Item { return Item{Channel, name} }

// GroupItem returns the item of a block that several stacks share.
func GroupItem(name string) Item { return Item{"group", name} }

// MarshalText implements encoding.TextMarshaler.
func (i Item) MarshalText() ([]byte, error) { return []byte(i.ID()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (i *Item) UnmarshalText(text []byte) error {
	*i = ID(text).Item()
	return nil
}

// ID is how the ledger knows an item: by its kind and the first name that it had, as "stack:stacks/web".
// A stack keeps it when it is renamed, and with it its entry and its concurrency group.
type ID string

// ID returns the ID of an item that has never had another name.
func (i Item) ID() ID { return ID(string(i.Kind) + ":" + i.Name) }

// Item returns the item under its first name.
func (id ID) Item() Item {
	kind, name, _ := strings.Cut(string(id), ":")
	return Item{ItemKind(kind), name}
}
