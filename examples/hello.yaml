# fairlog submit examples/hello.yaml --wait
name: hello
command: [echo, hello]
