package bundle

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"

	"filippo.io/age"
	"filippo.io/age/armor"

	"pipeline-gen/internal/textfile"
)

// KeyVariable holds the key that seals plans.
const KeyVariable = "PIPELINE_GEN_PLAN_KEY"

const (
	makeKey   = "Make one with `pipeline-gen keygen` (or `age-keygen`), and give it to the agents that plan and apply as a secret"
	ageHeader = "age-encryption.org/"
)

// ErrNoKey reports that a plan must be sealed and cannot be.
var ErrNoKey = errors.New(KeyVariable + " is not set, and a plan file holds the whole state in clear.\n" +
	makeKey + ". To upload plans in clear instead, set `plan_encryption: off`")

// Key seals and opens bundles. A nil Key leaves them in clear.
type Key struct {
	recipient  age.Recipient
	identities []age.Identity
}

// NewKey returns the text of a new key.
func NewKey() (string, error) {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return "", err
	}
	return identity.String(), nil
}

// ParseKey reads age identities, as age-keygen writes them. The first seals
// and any opens, so that a key can be replaced while plans wait. It returns
// nil for an empty text.
func ParseKey(text string) (*Key, error) {
	var key *Key
	text, _ = textfile.Decode(text) // A key in another encoding is refused below.
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		for _, word := range strings.Fields(strings.ReplaceAll(line, ",", " ")) {
			identity, err := age.ParseX25519Identity(word)
			if err != nil {
				// The library's error can quote part of the secret.
				return nil, errors.New(KeyVariable + " is not an age secret key, which starts with AGE-SECRET-KEY-1.\n" + makeKey)
			}
			if key == nil {
				key = &Key{recipient: identity.Recipient()}
			}
			key.identities = append(key.identities, identity)
		}
	}
	return key, nil
}

// Seal returns a bundle as one file.
func (k *Key) Seal(b *Bundle) ([]byte, error) {
	var out bytes.Buffer
	if k == nil {
		err := b.pack(&out)
		return out.Bytes(), err
	}
	sealer, err := age.Encrypt(&out, k.recipient)
	if err != nil {
		return nil, err
	}
	err = errors.Join(b.pack(sealer), sealer.Close())
	return out.Bytes(), err
}

// SealAsText is Seal for a log. The key must not be nil.
func (k *Key) SealAsText(b *Bundle) ([]byte, error) {
	sealed, err := k.Seal(b)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	encoder := armor.NewWriter(&text)
	_, err = encoder.Write(sealed)
	err = errors.Join(err, encoder.Close())
	return text.Bytes(), err
}

// Open reads a file that Seal or SealAsText made, with or without a key.
func (k *Key) Open(file []byte) (*Bundle, error) {
	if text := sealedIn(file); text != "" {
		var err error
		if file, err = io.ReadAll(armor.NewReader(strings.NewReader(text))); err != nil {
			return nil, fmt.Errorf("the sealed text is damaged: %w.\nCopy it again, from its BEGIN line to its END line", err)
		}
	}
	if bytes.HasPrefix(file, []byte(ageHeader)) {
		if k == nil {
			return nil, errors.New("the plan is sealed, and " + KeyVariable + " is not set.\nSet it to the key that the plan job had")
		}
		opened, err := age.Decrypt(bytes.NewReader(file), k.identities...)
		if err == nil {
			file, err = io.ReadAll(opened)
		}
		if err != nil {
			return nil, fmt.Errorf("the plan cannot be opened: %w.\nCheck that %s holds the key that the plan job had", err, KeyVariable)
		}
	}
	b, err := unpack(file)
	if err != nil {
		return nil, fmt.Errorf("this is not a whole plan or rescued state from pipeline-gen: %w.\nDownload it again, or for a plan make a new one", err)
	}
	return b, nil
}

// Resembles reports whether a file could be one that Seal made, with any key.
func Resembles(file []byte) bool {
	if bytes.HasPrefix(file, []byte(ageHeader)) {
		return true
	}
	_, err := unpack(file)
	return err == nil
}

// Extension is the end of the name of a file that Seal makes.
func (k *Key) Extension() string {
	if k == nil {
		return ".tar.gz"
	}
	return ".tar.gz.age"
}

// Checksum returns content's SHA-256.
func Checksum(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}
