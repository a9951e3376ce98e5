package skills

// Local returns the ref of the local expert with this name.
func (n Name) Local() Ref { return Ref{Namespace: Local, Name: n} }
