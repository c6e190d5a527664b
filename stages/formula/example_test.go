package formula_test

import (
	"fmt"
	"time"

	"shoal/stages/formula"
)

func ExampleCompile() {
	fields := []formula.Variable{{Name: "amount"}, {Name: "channel", Type: formula.Text}}
	net, err := formula.Compile(`channel == "web" ? amount * 0.8 : amount`, fields, time.UTC)
	if err != nil {
		fmt.Println(err)
		return
	}
	order := &formula.Env{Values: []formula.Value{{Number: 50}, {Text: []byte("web")}}}
	fmt.Println(net.Number(order))
	// Output: 40
}
