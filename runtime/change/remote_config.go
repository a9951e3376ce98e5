package change

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"

	"amux/gitops"
	"amux/gitops/source"
)

// RemoteConfig is the remote section of config.yaml. The zero Config is no remote.
type RemoteConfig struct {
	// URL is a git URL or an absolute path.
	URL string `yaml:"url"`
	// Branch is the library's branch there, `main` by default.
	Branch string `yaml:"branch"`
	// Confidential says whether the repository may hold labelled experts.
	Confidential bool `yaml:"confidential"`
}

// Validate reports what is wrong with c. It never quotes the URL, which may hold a password.
func (c RemoteConfig) Validate() error {
	if c == (RemoteConfig{}) {
		return nil
	}
	_, err := c.parse()
	return err
}

func (c RemoteConfig) parse() (gitops.Remote, error) {
	address, err := source.ParseAddress(c.URL)
	// A relative path would name another repository in each folder that amux is started in.
	relative := filepath.IsAbs(address.String()) && !filepath.IsAbs(c.URL)
	if err != nil || relative || strings.TrimSpace(c.URL) != c.URL {
		return gitops.Remote{}, errors.New("remote.url must be a git URL, such as https://HOST/PATH or git@HOST:PATH, or an absolute path")
	}
	branch, err := gitops.ParseBranch(cmp.Or(c.Branch, "main"))
	if err != nil {
		return gitops.Remote{}, errors.New("remote.branch must be the name of a branch, such as main")
	}
	return gitops.Remote{Address: address, Branch: branch, Confidential: c.Confidential}, nil
}
