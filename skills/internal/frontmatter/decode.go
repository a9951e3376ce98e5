package frontmatter

// Decode fills into from the value of key, as far as that has the shape of into.
func (d *Document) Decode(key string, into any) {
	if node := d.node(key); node != nil {
		_ = node.Decode(into) // it goes on past each part of another shape
	}
}
