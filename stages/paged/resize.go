package paged

// rebalance splits or joins pages until their average size is within bounds.
func (t *Table) rebalance() {
	if t.count == 0 {
		if len(t.inline.data) <= t.layout.InlineBytes {
			return
		}
		t.moveOut()
	}
	for t.size > t.count*t.layout.PageBytes && t.entries > t.count && t.count+1 < t.mostPages() {
		t.split()
	}
	fitsInline := t.size <= t.layout.InlineBytes/2
	for t.count > 1 && (fitsInline || t.size < t.count*t.layout.PageBytes/3) {
		t.join()
	}
	if fitsInline {
		t.moveIn()
	}
}

func (t *Table) moveOut() {
	data := t.inline.data
	t.count, t.size, t.entries = 1, len(data), 0
	for at := 0; at < len(data); at = t.pages.cut(data, at).end {
		t.entries++
	}
	first := t.pages.blank(t.number(0))
	first.set(append(first.data, data...))
}

func (t *Table) moveIn() {
	t.inline.data, t.inline.edited = t.page(0).data, false
	t.inline.own()
	t.pages.blank(t.number(0))
	t.count = 0
}

// split adds a page, which takes its share of its parent's entries.
func (t *Table) split() {
	added := t.count
	from := t.page(parent(added))
	to := t.pages.blank(t.number(added))
	t.count++
	from.own()
	kept := 0
	for at := 0; at < len(from.data); {
		e := t.pages.cut(from.data, at)
		if t.indexOf(Hash(t.pages.keyOf(e))) == added {
			to.set(append(to.data, from.data[at:e.end]...))
		} else {
			kept += copy(from.data[kept:], from.data[at:e.end])
		}
		at = e.end
	}
	from.set(from.data[:kept])
}

// join undoes the last split.
func (t *Table) join() {
	last := t.count - 1
	from, to := t.page(last), t.page(parent(last))
	to.own()
	to.set(append(to.data, from.data...))
	t.pages.blank(t.number(last))
	t.count--
}
