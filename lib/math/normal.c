#include "math/normal.h"

#include <math.h>

double lyap_normal_quantile(double chance)
{
    double low = 0, high = 10;
    for (int halving = 0; halving < 50; halving++) {
        double middle = (low + high) / 2;
        if (erfc(middle * M_SQRT1_2) / 2 > chance)
            low = middle;
        else
            high = middle;
    }
    return high;
}
