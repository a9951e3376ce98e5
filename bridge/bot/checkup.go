package bot

import (
	"fmt"
	"slices"
)

// A Report receives the findings of a checkup, one topic at a time.
type Report interface {
	Pass(topic, format string, args ...any)
	// Warn reports a problem that leaves the bot usable, or something that could not be checked.
	Warn(topic string, err error)
	Fail(topic string, err error)
}

// A Scope is something that a platform must let a bot do.
type Scope struct {
	Name      string
	Purpose   string
	Required  bool     // the bot cannot chat without it
	ImpliedBy []string // scopes that include it
}

// CheckScopes reports each wanted scope that is not granted, with the remedy.
func CheckScopes(report Report, wanted []Scope, granted []string, remedy string) {
	missing := slices.DeleteFunc(slices.Clone(wanted), func(s Scope) bool {
		return slices.ContainsFunc(granted, func(name string) bool { return name == s.Name || slices.Contains(s.ImpliedBy, name) })
	})
	for _, s := range missing {
		err := fmt.Errorf("without %s the bot cannot %s; %s", s.Name, s.Purpose, remedy)
		if s.Required {
			report.Fail("scopes", err)
		} else {
			report.Warn("scopes", err)
		}
	}
	if len(missing) == 0 {
		report.Pass("scopes", "all are granted")
	}
}

// CheckConnections reports on the count of connections that an app has, or on the error that kept it from being counted.
func CheckConnections(report Report, home string, name Name, count int, err error) {
	const topic = "connections"
	own := 0
	if count > 0 && name.served(home) {
		own = 1
	}
	switch {
	case err != nil:
		report.Warn(topic, fmt.Errorf("not checked, as %w; make sure that no other program is connected as this app", err))
	case count > own:
		report.Fail(topic, fmt.Errorf("another program is connected as this app (rival connections: %d), and takes part of its messages; stop it, or give amux an app of its own", count-own))
	case own > 0:
		report.Pass(topic, "only this home's amux serve")
	default:
		report.Pass(topic, "none; amux serve makes one")
	}
}
