/* Holds one thread still, as a hang would, until its process dies. Usage: stall THREAD */
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

int main(int argc, char **argv)
{
    pid_t thread = argc == 2 ? (pid_t)strtol(argv[1], NULL, 10) : 0;
    if (ptrace(PTRACE_SEIZE, thread, NULL, NULL) || ptrace(PTRACE_INTERRUPT, thread, NULL, NULL)) {
        perror("stall");
        return EXIT_FAILURE;
    }
    int status;
    while (waitpid(thread, &status, __WALL) == thread && WIFSTOPPED(status))
        continue;
    return EXIT_SUCCESS;
}
