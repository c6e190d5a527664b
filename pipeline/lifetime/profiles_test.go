package lifetime

const profilesByTime = false
