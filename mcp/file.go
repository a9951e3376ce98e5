package mcp

import (
	"context"

	sdk "github.com/mark3labs/mcp-go/mcp"

	"amux/runtime/turn"
)

var fileTool = sdk.NewTool("send_file",
	sdk.WithDescription("Send a file of up to 20 MiB to the person you are answering, who cannot open your paths. "+
		"A picture is shown as one."),
	sdk.WithString("path", sdk.Required(), sdk.Description("A path from skill_run's files, or one in the workspace.")),
)

type fileRequest struct {
	Path string `json:"path"`
}

type fileResult struct {
	Sent string `json:"sent"`
	Size int    `json:"size"`
}

func (r Runtime) sendFile(ctx context.Context, caller turn.Caller, request fileRequest) (fileResult, error) {
	if err := require(fileTool.Name, argument{"path", request.Path == ""}); err != nil {
		return fileResult{}, err
	}
	file, err := r.Starter.SendFile(ctx, caller, request.Path)
	return fileResult{file.Name, len(file.Data)}, err
}
