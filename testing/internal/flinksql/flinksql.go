// Package flinksql fetches Flink SQL and runs it in a JVM of its own, for comparisons. It needs Java 17 and Maven.
package flinksql

import (
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Version is that of Flink.
const Version = "2.2.0"

// Loopback holds the settings that keep an embedded Flink from listening to other machines.
const Loopback = `SET 'rest.address' = '127.0.0.1';
SET 'rest.bind-address' = '127.0.0.1';
SET 'jobmanager.bind-host' = '127.0.0.1';
SET 'taskmanager.bind-host' = '127.0.0.1';
SET 'taskmanager.host' = '127.0.0.1';
`

//go:embed java
var files embed.FS

// Programs are the compiled classes of the folder java.
type Programs struct{ classPath, scratch string }

// Prepare compiles the programs into a folder. The first time, it fetches Flink into the user's cache.
func Prepare(dir string) (*Programs, error) {
	sources := filepath.Join(dir, "source")
	if err := os.RemoveAll(sources); err != nil {
		return nil, err
	}
	if err := os.CopyFS(sources, files); err != nil {
		return nil, err
	}
	java := filepath.Join(sources, "java")
	jars, err := fetch(filepath.Join(java, "pom.xml"))
	if err != nil {
		return nil, err
	}
	p := &Programs{classPath: filepath.Join(jars, "*") + string(filepath.ListSeparator) + dir, scratch: sources}
	return p, run("javac", "-cp", p.classPath, "-d", dir, filepath.Join(java, "Run.java"), filepath.Join(java, "Evaluate.java"))
}

// Command returns the command that runs a class: Run or Evaluate, whose sources say what they take.
func (p *Programs) Command(class string, args ...string) *exec.Cmd {
	return exec.Command("java", append([]string{
		"-XX:MaxRAMPercentage=50", "-Djava.io.tmpdir=" + p.scratch, "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
		"-Dfile.encoding=UTF-8", "--add-opens=java.base/java.util=ALL-UNNAMED", "--add-opens=java.base/java.lang=ALL-UNNAMED",
		"-cp", p.classPath, class,
	}, args...)...)
}

// fetch returns a folder of jars in the user's cache, which gets its name only once it is complete.
func fetch(pom string) (jars string, err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	jars = filepath.Join(cache, "beamcql", "flink-sql-"+Version)
	if _, err := os.Stat(jars); err == nil {
		return jars, nil
	}
	fmt.Fprintln(os.Stderr, "fetching Flink SQL into", jars)
	staging := fmt.Sprint(jars, ".", os.Getpid())
	defer os.RemoveAll(staging)
	err = run("mvn", "--batch-mode", "--quiet", "--file", pom, "-Dflink.version="+Version,
		"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory="+staging)
	if err != nil {
		return "", err
	}
	return jars, os.Rename(staging, jars)
}

func run(program string, args ...string) error {
	output, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, strings.TrimSpace(string(output)))
	}
	return nil
}
