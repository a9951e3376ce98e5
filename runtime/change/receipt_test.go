package change

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"amux/gitops/refusal"
)

func TestAReceiptSaysWhatItWasIssuedFor(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var claims Claims
		for field := range claims {
			claims[field] = rapid.String().Draw(t, "claim")
		}
		expires := time.UnixMilli(rapid.Int64Range(0, 1<<45).Draw(t, "expires"))
		issued := ReceiptKey("key").Issue(claims, expires)
		got, err := ReceiptKey("key").Verify(issued.String() + "\n")
		if err != nil || got.ID() != issued.ID() || !got.Expires().Equal(expires) || len(issued.String()) > 200 {
			t.Fatalf("Verify(%q) = %v, %v", issued, got, err)
		}
		for field, value := range claims {
			if !got.Says(ReceiptField(field), value) || got.Says(ReceiptField(field), value+" ") {
				t.Fatalf("the receipt does not bind %v", ReceiptField(field))
			}
		}
	})
}

func TestAnyDamageIsNoticed(t *testing.T) {
	token := ReceiptKey("key").Issue(Claims{}, time.Now()).String()
	damaged := []string{"", token + "a", ReceiptKey("other key").Issue(Claims{}, time.Now()).String()}
	for at := range token {
		damaged = append(damaged, token[:at])
		for _, other := range "ab7A" {
			if rune(token[at]) != other {
				damaged = append(damaged, token[:at]+string(other)+token[at+1:])
			}
		}
	}
	for _, token := range damaged {
		if _, err := ReceiptKey("key").Verify(token); !refusal.Is(err, refusal.ReceiptInvalid) {
			t.Errorf("Verify(%q) = %v", token, err)
		}
	}
}
