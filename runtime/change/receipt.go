package change

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"time"

	"amux/gitops/refusal"
	"amux/runtime/turn"
)

// A ReceiptField is one of the facts that a receipt binds.
type ReceiptField int

// The fields, in the order in which a publish compares them.
const (
	FieldSession ReceiptField = iota
	FieldOperation
	FieldTarget
	FieldSource
	FieldBase
	FieldPatch
	FieldTree
	FieldTurn
	fields
)

func (f ReceiptField) String() string {
	return [fields]string{"session", "operation", "target_ref", "source_ref", "base_revision", "patch", "tree", "turn"}[f]
}

// Claims holds the value of each ReceiptField.
type Claims [fields]string

const receiptVersion = 1

// receiptBody is the signed part. A model has to retype it, so it holds only a short
// digest of each field. The digests are keyed: nobody can search for a collision.
type receiptBody struct {
	Version byte
	ID      [8]byte
	Expires int64 // Unix milliseconds
	Digests [fields]digest
}

type digest [6]byte

const signatureSize = 15

var receiptEncoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// A ReceiptKey signs and checks the receipts of one home.
type ReceiptKey []byte

// A Receipt is proof of a preview, with a signature that has been checked.
type Receipt struct {
	key  ReceiptKey
	body receiptBody
}

// Issue returns a new Receipt.
func (k ReceiptKey) Issue(claims Claims, expires time.Time) Receipt {
	r := Receipt{k, receiptBody{Version: receiptVersion, Expires: expires.UnixMilli()}}
	rand.Read(r.body.ID[:])
	for field, value := range claims {
		r.body.Digests[field] = r.digest(ReceiptField(field), value)
	}
	return r
}

// Verify reads a token that String made with the same key.
func (k ReceiptKey) Verify(token string) (Receipt, error) {
	r := Receipt{key: k}
	token = strings.TrimSpace(token)
	raw, err := receiptEncoding.DecodeString(token)
	if err == nil {
		_, err = binary.Decode(raw, binary.BigEndian, &r.body)
	}
	if err != nil || r.body.Version != receiptVersion || !hmac.Equal([]byte(r.String()), []byte(token)) {
		return Receipt{}, refusal.New(refusal.ReceiptInvalid,
			"This is not a receipt that amux issued. Copy preview_receipt exactly from the preview's result, or preview again.")
	}
	return r, nil
}

// String is the signed token.
func (r Receipt) String() string {
	var raw bytes.Buffer
	_ = binary.Write(&raw, binary.BigEndian, r.body) // of a fixed size, into memory
	raw.Write(r.key.sign("receipt", raw.String())[:signatureSize])
	return receiptEncoding.EncodeToString(raw.Bytes())
}

// ID names the preview in cards and commits. Unlike the token, it is no secret.
func (r Receipt) ID() turn.PreviewID { return turn.PreviewID(hex.EncodeToString(r.body.ID[:])) }

// Expires is when the receipt stops being good for a publish.
func (r Receipt) Expires() time.Time { return time.UnixMilli(r.body.Expires) }

// Says reports whether the receipt was issued with this value for field.
func (r Receipt) Says(field ReceiptField, value string) bool {
	return r.body.Digests[field] == r.digest(field, value)
}

func (r Receipt) digest(field ReceiptField, value string) digest {
	return digest(r.key.sign(field.String()+string(r.body.ID[:]), value))
}

func (k ReceiptKey) sign(purpose, message string) []byte {
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(purpose + "\x00"))
	mac.Write([]byte(message))
	return mac.Sum(nil)
}
