/* Prints whether the kernel marked this program as privileged, and the bias option. */
#include <markword/markword.h>
#include <stdio.h>
#include <sys/auxv.h>

int main(void) {
  char bias[16];
  if (mw_get_option("bias", bias, sizeof bias) != 0) {
    return 1;
  }
  printf("secure=%lu bias=%s\n", getauxval(AT_SECURE), bias);
  return 0;
}
