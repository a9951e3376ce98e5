package gitops

import (
	"context"
	"errors"
	"strings"

	"amux/gitops/internal/git"
	"amux/gitops/refusal"
)

// A Committer is the git section of config.yaml: who makes the commits that are pushed.
type Committer struct {
	// Name is the author and committer of amux's commits. The default is `amux`, or with `sign` your own.
	Name string `yaml:"name"`
	// Email is their address. The default is `amux@localhost`, or with `sign` your own.
	Email string `yaml:"email"`
	// Sign says whether to sign each commit, with the key and the program in your own git settings.
	Sign bool `yaml:"sign"`
}

// Validate refuses what git would not write as it is.
func (c Committer) Validate() error {
	if both := c.Name + c.Email; !git.IsPlain(both) || strings.ContainsAny(both, "<>") ||
		c.Name != "" && strings.TrimSpace(c.Name) == "" {
		return errors.New("git.name and git.email must each be one line with no < or >, " +
			"as in {name: Expert Bot, email: bot@example.com}")
	}
	return nil
}

// commit writes a commit in repo.
func (c Committer) commit(ctx context.Context, repo git.Git, tree git.ID, message string, parents ...git.ID) (git.ID, error) {
	id, err := repo.CommitTree(ctx, git.Committer(c), tree, message, parents...)
	if err != nil && c.Sign && ctx.Err() == nil {
		err = refusal.New(refusal.Failed, "git could not sign the commit, so none was made. See that `git commit -S` works "+
			"for this user with no question asked, or take git.sign out of config.yaml.\n%s", err)
	}
	return id, err
}

// adopt makes the only commit of a new repository again, as c's. A server's rules apply to it too.
func (c Committer) adopt(ctx context.Context, repo git.Git, message string) error {
	if c == (Committer{}) {
		return nil
	}
	objects := repo.NewObjects()
	defer objects.Close()
	tree, err := objects.Resolve(mainRef + "^{tree}")
	if err != nil {
		return err
	}
	id, err := c.commit(ctx, repo, tree, message)
	if err == nil {
		_, err = repo.Run(ctx, nil, "update-ref", mainRef, id.String())
	}
	return err
}
