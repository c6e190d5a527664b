package paged

import "slices"

// Memory is a Loader that holds the parts itself. The zero Memory is empty.
type Memory struct {
	parts  map[string]map[uint32][]byte
	values [][]byte
}

// Load implements Loader.
func (m *Memory) Load(user []byte, numbers []uint32) ([][]byte, error) {
	parts := m.parts[string(user)]
	m.values = m.values[:0]
	for _, number := range numbers {
		m.values = append(m.values, parts[number])
	}
	return m.values, nil
}

// Store copies in a user's changed parts, and deletes the empty ones.
func (m *Memory) Store(user []byte, changes []Part) {
	if len(changes) == 0 {
		return
	}
	if m.parts == nil {
		m.parts = map[string]map[uint32][]byte{}
	}
	parts := m.parts[string(user)]
	if parts == nil {
		parts = map[uint32][]byte{}
		m.parts[string(user)] = parts
	}
	for _, part := range changes {
		if len(part.Data) == 0 {
			delete(parts, part.Number)
		} else {
			parts[part.Number] = append(parts[part.Number][:0], part.Data...)
		}
	}
	if len(parts) == 0 {
		delete(m.parts, string(user))
	}
}

// Parts lists a user's parts in the order of their numbers.
func (m *Memory) Parts(user []byte) []Part {
	var parts []Part
	for number, data := range m.parts[string(user)] {
		parts = append(parts, Part{number, data})
	}
	slices.SortFunc(parts, func(a, b Part) int { return int(a.Number) - int(b.Number) })
	return parts
}
