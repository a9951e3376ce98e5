package cluster

import (
	"net"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestATokenSurvivesWhiteSpaceAndNoOtherDamage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := token{
			Address: rapid.String().Draw(t, "address"), Name: rapid.String().Draw(t, "name"), Secret: rapid.String().Draw(t, "secret"),
			Pin: rapid.SliceOfN(rapid.Byte(), 32, 32).Draw(t, "pin"),
		}
		text := must(want.encode())
		at := rapid.IntRange(0, len(text)-1).Draw(t, "at")
		if got, err := parseToken("\ufeff " + text[:at] + "\r\n" + text[at:] + "\n"); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, %v", got, err)
		}
		typo := string(rapid.ByteRange('!', '~').Filter(func(b byte) bool { return b != text[at] }).Draw(t, "typo"))
		for _, damaged := range []string{text[:at], text[at+1:], text[:at] + typo + text[at+1:], text + typo} {
			if _, err := parseToken(damaged); err == nil || !strings.Contains(err.Error(), "damaged") {
				t.Fatalf("%s: %v", damaged, err)
			}
		}
	})
}

func TestANewerTokenIsNamedAsSuch(t *testing.T) {
	if _, err := parseToken("amux2.x." + checksum("amux2.x")); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Error(err)
	}
}

func TestConfig(t *testing.T) {
	for config, fault := range map[Config]string{
		{}:                     "",
		{Listen: ":7422"}:      "",
		{Listen: "[::1]:1"}:    "",
		{Listen: "7422"}:       "cluster.listen",
		{Listen: "host:0"}:     "cluster.listen",
		{Listen: "host:99999"}: "cluster.listen",
		{Advertise: "host:1"}:  "cluster.listen",

		{Listen: ":1", Advertise: "host"}:      "cluster.advertise",
		{Listen: ":1", Advertise: "0.0.0.0:1"}: "cluster.advertise",
	} {
		if err := config.Validate(); (err == nil) != (fault == "") || err != nil && !strings.HasPrefix(err.Error(), fault) {
			t.Errorf("%+v: %v", config, err)
		}
	}
	equal(t, Config{Listen: "host:1"}.Address(), "host:1")
	equal(t, Config{Listen: ":1", Advertise: "host:2"}.Address(), "host:2")

	host, port, _ := splitAddress(Config{Listen: "0.0.0.0:7422"}.Address())
	equal(t, port, 7422)
	equal(t, slices.ContainsFunc(must(net.InterfaceAddrs()), func(a net.Addr) bool { return strings.HasPrefix(a.String(), host+"/") }), true)
}
