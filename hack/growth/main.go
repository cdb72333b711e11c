// Command growth draws how the planners' times grow with the cluster. It reads
// the output of make bench, and writes SVG.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	panelWidth, height, margin = 380.0, 330.0, 50.0
	fewestNodes, mostNodes     = 400.0, 20000.0
	shortest, longest          = 0.01, 100.0
)

var (
	result  = regexp.MustCompile(`^Benchmark(ScaleUp|ScaleDown)/pods=([a-z-]+)/nodes=(\d+)\S*\s+\d+\s+([\d.]+) ns/op`)
	colours = []string{"#0072b2", "#d55e00", "#009e73", "#cc79a7"}
)

// curves have seconds by planner, workload and nodes.
type curves map[string]map[string]map[int]float64

func main() {
	if err := draw(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "growth:", err)
		os.Exit(1)
	}
}

func read(in io.Reader) (curves, error) {
	found, lines := curves{"ScaleUp": {}, "ScaleDown": {}}, bufio.NewScanner(in)
	for lines.Scan() {
		if m := result.FindStringSubmatch(lines.Text()); m != nil {
			nodes, _ := strconv.Atoi(m[3])
			nanoseconds, _ := strconv.ParseFloat(m[4], 64)
			if found[m[1]][m[2]] == nil {
				found[m[1]][m[2]] = map[int]float64{}
			}
			found[m[1]][m[2]][nodes] = nanoseconds / 1e9
		}
	}
	if len(found["ScaleUp"])+len(found["ScaleDown"]) == 0 {
		return nil, errors.Join(errors.New("the input has no planner benchmark; give it the output of make bench"), lines.Err())
	}
	return found, lines.Err()
}

func draw(in io.Reader, out io.Writer) error {
	found, err := read(in)
	if err != nil {
		return err
	}
	svg := &strings.Builder{}
	fmt.Fprintf(svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%g" height="%g" font-family="sans-serif" font-size="12">`+"\n", 2*panelWidth, height)
	fmt.Fprintln(svg, `<rect width="100%" height="100%" fill="white"/>`)
	panel(svg, 0, "Scale-up: seconds by nodes", found["ScaleUp"])
	panel(svg, panelWidth, "Scale-down: seconds by nodes", found["ScaleDown"])
	_, err = io.WriteString(out, svg.String()+"</svg>\n")
	return err
}

func panel(svg *strings.Builder, left float64, title string, byWorkload map[string]map[int]float64) {
	along := func(value, low, high float64) float64 { return math.Log(value/low) / math.Log(high/low) }
	x := func(nodes float64) float64 {
		return left + margin + along(nodes, fewestNodes, mostNodes)*(panelWidth-1.5*margin)
	}
	y := func(seconds float64) float64 {
		return height - margin*0.7 - along(seconds, shortest, longest)*(height-1.5*margin)
	}
	text := func(x, y float64, anchor, colour, words string) {
		fmt.Fprintf(svg, `<text x="%.0f" y="%.0f" text-anchor="%s" fill="%s">%s</text>`+"\n", x, y, anchor, colour, words)
	}
	text(left+panelWidth/2, margin/2, "middle", "black", title)
	for _, seconds := range []float64{0.01, 0.1, 1, 10, 100} {
		fmt.Fprintf(svg, `<path d="M%.0f %.0fH%.0f" stroke="#ddd"/>`+"\n", x(fewestNodes), y(seconds), x(mostNodes))
		text(x(fewestNodes)-6, y(seconds)+4, "end", "black", fmt.Sprint(seconds))
	}
	for _, nodes := range []float64{500, 1500, 5000, 15000} {
		text(x(nodes), y(shortest)+18, "middle", "black", fmt.Sprint(nodes))
	}
	for i, workload := range slices.Sorted(maps.Keys(byWorkload)) {
		var points []string
		for _, nodes := range slices.Sorted(maps.Keys(byWorkload[workload])) {
			points = append(points, fmt.Sprintf("%.0f,%.0f", x(float64(nodes)), y(byWorkload[workload][nodes])))
		}
		colour := colours[i%len(colours)]
		fmt.Fprintf(svg, `<polyline points="%s" fill="none" stroke="%s" stroke-width="2"/>`+"\n", strings.Join(points, " "), colour)
		text(x(fewestNodes)+8, y(longest)+16*float64(i+1), "start", colour, workload)
	}
}
