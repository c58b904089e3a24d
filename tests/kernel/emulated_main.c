/* Runs one function of the kernel on memory that comes in on stdin, and writes that memory to stdout afterwards.
 * The arguments are the function, the memory's size, and its struct's fields, where @N is the address of byte N. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void Function(const void *);
Function convolve, measure, activate, slope, pack, multiply;
int64_t panel_width(void), factor_bytes(void);

int main(int count, char **words) {
    if (count == 1) return printf("%d %d", (int)panel_width(), (int)factor_bytes()) < 0;
    const char *names[] = {"convolve", "measure", "activate", "slope", "pack", "multiply"};
    Function *functions[] = {convolve, measure, activate, slope, pack, multiply};
    const size_t size = atol(words[2]);
    char *memory = malloc(size);
    int64_t fields[32];
    if (fread(memory, 1, size, stdin) != size) return 1;
    for (int i = 3; i < count; i++)
        fields[i - 3] = words[i][0] == '@' ? (int64_t)(memory + atol(words[i] + 1)) : atol(words[i]);
    for (int i = 0; i < 6; i++)
        if (!strcmp(words[1], names[i])) functions[i](fields);
    return fwrite(memory, 1, size, stdout) != size;
}
