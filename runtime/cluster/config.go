package cluster

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
)

// A Config is the cluster key of config.yaml. The zero Config has no workers.
type Config struct {
	// Listen is the address and port where the server listens.
	Listen string `yaml:"listen"`
	// Advertise is the address that workers dial, if not `listen` or this machine's first address.
	Advertise string `yaml:"advertise"`
}

// Validate reports the first fault of c.
func (c Config) Validate() error {
	if c == (Config{}) {
		return nil
	}
	if _, _, ok := splitAddress(c.Listen); !ok {
		return fmt.Errorf("cluster.listen is %q; write a host and a port, as in 127.0.0.1:7422, or 0.0.0.0:7422 for every interface",
			c.Listen)
	}
	if host, _, ok := splitAddress(c.Advertise); c.Advertise != "" && (!ok || everywhere(host)) {
		return fmt.Errorf("cluster.advertise is %q; write the host and port that workers dial, as in amux.example.com:7422",
			c.Advertise)
	}
	return nil
}

func splitAddress(address string) (host string, port int, ok bool) {
	host, digits, err := net.SplitHostPort(address)
	number, invalid := strconv.ParseUint(digits, 10, 16)
	return host, int(number), err == nil && invalid == nil && number != 0
}

func everywhere(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }

// Address is what workers dial. For a server that listens on every interface and
// advertises nothing, it is this machine's first address, IPv4 before IPv6.
func (c Config) Address() string {
	host, port, _ := splitAddress(c.Listen)
	if c.Advertise != "" || !everywhere(host) {
		return cmp.Or(c.Advertise, c.Listen)
	}
	var v4, v6 string
	addresses, _ := net.InterfaceAddrs() // with none, there is still loopback
	for _, address := range addresses {
		switch network, ok := address.(*net.IPNet); {
		case !ok || !network.IP.IsGlobalUnicast():
		case network.IP.To4() != nil:
			v4 = cmp.Or(v4, network.IP.String())
		default:
			v6 = cmp.Or(v6, network.IP.String())
		}
	}
	return net.JoinHostPort(cmp.Or(v4, v6, "127.0.0.1"), strconv.Itoa(port))
}
