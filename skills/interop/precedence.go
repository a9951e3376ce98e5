package interop

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"amux/skills"
)

// A rank says how likely one of several copies is to be the one in use. The lowest wins.
type rank int

const (
	live      rank = iota
	installed      // in a plugin that Claude Code has installed
	secondary      // in a cache, a mirror or an example
	retired        // in an archive or a backup
	doubtful       // perhaps no subagent at all
)

var (
	secondaryFolder = regexp.MustCompile(`(?i)/[._]?(cache|marketplaces|worktrees|vendor|dist|build|tmp|temp|` +
		`examples?|samples?|templates?|tests?|testdata|fixtures)/`)
	retiredFolder = regexp.MustCompile(`(?i)/([^/]*[._ -])?(archives?|archived|attic|backups?|bak|old|legacy|` +
		`deprecated|retired|disabled|trash|history)([._ -][^/]*)?/`)
)

func (s *listing) rank(it *item) rank {
	switch folders := "/" + path.Dir(strings.TrimPrefix(it.path, s.Path+"/")) + "/"; {
	case it.doubt != "":
		return doubtful
	case s.installed.holds(it.path):
		return installed
	case retiredFolder.MatchString(folders), misnamed(it) && retiredFolder.MatchString("/"+stem(it.path)+"/"):
		return retired
	case secondaryFolder.MatchString(folders):
		return secondary
	}
	return live
}

// dropRepeats sorts items by precedence, and refuses an item if an earlier usable one has its
// name. A Skill that shares only its folder's name takes the one that it declares.
func (s *listing) dropRepeats(items []*item) []*item {
	ranks, copies, names := map[*item]rank{}, map[*item]int{}, map[string]bool{}
	for _, it := range items {
		ranks[it], names[skills.Fold(string(it.name))] = s.rank(it), true
		if misnamed(it) {
			copies[it] = 1
		}
		if current := s.installed.supersedes(it.path); current != "" {
			it.refuse(it.path, "belongs to a version of the plugin that is not installed; %s is", current)
		}
	}
	slices.SortFunc(items, func(a, b *item) int {
		return cmp.Or(cmp.Compare(ranks[a], ranks[b]), strings.Count(a.path, "/")-strings.Count(b.path, "/"), copies[a]-copies[b],
			slices.CompareFunc(strings.Split(a.path, "/"), strings.Split(b.path, "/"), newestFirst))
	})
	winners := map[string]*item{}
	for i, it := range items {
		key, declared := skills.Fold(string(it.name)), skills.Fold(string(it.declared))
		switch winner := winners[key]; {
		case it.fault != nil:
		case winner == nil:
			winners[key] = it
		case it.declared != "" && it.declared != winner.declared && !names[declared] && ranks[it] == live:
			items[i], names[declared] = it.renamed(it.declared), true
			items[i].warn(warnRenamed, "the name %s goes to %s, so this one has the name in its front matter", it.name,
				winner.path)
		default:
			it.shadowed = true
			it.refuse(it.path, "the name %s goes to %s; to have this one instead, import it alone with --path, "+
				"and to have both, import a renamed copy", it.name, winner.path)
		}
	}
	return items
}

// misnamed reports whether an item's file or folder has another name than the item, as a copy's has.
func misnamed(it *item) bool {
	return path.Base(it.path) != string(it.name) && !alike(stem(it.path), string(it.name))
}

// newestFirst puts versions before other names, and the highest first.
func newestFirst(a, b string) int {
	if a == b {
		return 0
	}
	return cmp.Or(semver.Compare(versionOf(b), versionOf(a)), strings.Compare(a+"/", b+"/"))
}

var versionSuffix = regexp.MustCompile(`[-_@ ](v\d+(\.\d+)*|\d+(\.\d+)+)$`)

// versionOf returns the version that a name is or ends in. If there is none, the result is not valid.
func versionOf(name string) string {
	if match := versionSuffix.FindStringSubmatch(stem(name)); match != nil {
		name = match[1]
	}
	return "v" + strings.TrimPrefix(name, "v")
}

// pluginsFile is where Claude Code lists its plugins, each of which is in cache/MARKET/NAME/VERSION beside it.
const pluginsFile = "installed_plugins.json"

// plugins holds the folders of the installed versions, by the folder of their plugin.
type plugins map[string][]string

// add reads the pluginsFile of dir. A file that it cannot make out adds nothing.
func (p plugins) add(dir string, data []byte) {
	var listed struct{ Plugins map[string]json.RawMessage }
	_ = json.Unmarshal(data, &listed)
	for _, name := range slices.Sorted(maps.Keys(listed.Plugins)) {
		var installs []struct{ InstallPath string }
		if json.Unmarshal(listed.Plugins[name], &installs) != nil { // in version 1 there is one, and no list
			_ = json.Unmarshal(slices.Concat([]byte("["), listed.Plugins[name], []byte("]")), &installs)
		}
		for _, install := range installs { // the path is absolute, and may be another machine's
			_, cached, ok := strings.Cut(strings.ReplaceAll(install.InstallPath, `\`, "/"), "/plugins/cache/")
			if ok && strings.Count(path.Clean(cached), "/") == 2 {
				version := path.Join(dir, "cache", cached)
				p[path.Dir(version)] = append(p[path.Dir(version)], version)
			}
		}
	}
}

// versions returns the installed versions of the plugin that name is in.
func (p plugins) versions(name string) []string {
	for ; len(p) > 0 && name != "."; name = path.Dir(name) {
		if found := p[name]; found != nil {
			return found
		}
	}
	return nil
}

func (p plugins) holds(name string) bool {
	return slices.ContainsFunc(p.versions(name), func(version string) bool { return within(name, version) })
}

// supersedes returns the installed version of the plugin, if name is in another.
func (p plugins) supersedes(name string) string {
	if versions := p.versions(name); versions != nil && !p.holds(name) {
		return versions[0]
	}
	return ""
}
