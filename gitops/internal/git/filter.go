package git

import (
	"context"
	"io"
)

// Filter is Stream for a command that also reads its input.
func (g Git) Filter(ctx context.Context, stdin io.Reader, out io.Writer, args ...string) error {
	return g.run(ctx, stdin, out, args)
}
