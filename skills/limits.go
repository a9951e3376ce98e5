package skills

const (
	maxTextSize = 1 << 20 // of a file that amux parses or hands to a model whole
	maxFileSize = 8 << 20 // of any other file

	maxUnitFiles = 4096
	maxUnitSize  = 32 << 20

	maxPathLength    = 512
	maxPathDepth     = 16
	maxElementLength = 255 // what file systems allow

	longDescription = 1024 // characters; a warning only
)
