package patch

// Creates returns the paths that the patch adds as new files before it does anything else to them.
func (p *Patch) Creates() (paths []string) {
	named := map[string]bool{}
	for _, part := range p.parts {
		if part.creates && !named[part.to] {
			paths = append(paths, part.to)
		}
		named[part.from], named[part.to] = true, true
	}
	return paths
}
