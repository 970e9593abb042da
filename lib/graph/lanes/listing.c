#include "graph/lanes/listing.h"

#include "base/memory.h"

#include <stdlib.h>

uint32_t lyap_listing_array(struct lyap_listing *listing, size_t count)
{
    LYAP_APPEND(listing->array_size, listing->array_count, count);
    return (uint32_t)listing->array_count - 1;
}

struct lyap_address lyap_listing_address(struct lyap_listing *listing, uint32_t array, size_t k)
{
    return lyap_address_in(array,
                           array < listing->first_temporary ? k : listing->array_size[array]++);
}

struct lyap_address lyap_listing_share(struct lyap_listing *listing, float value)
{
    LYAP_APPEND(listing->shared, listing->shared_count, value);
    return (struct lyap_address){LYAP_SHARED, (uint32_t)listing->shared_count - 1};
}

bool lyap_listing_is_constant(const struct lyap_listing *listing, struct lyap_address address)
{
    return address.array == LYAP_SHARED && address.at > listing->shared_inputs;
}

/*
 * Whether an address is the next of `count` that lie `*stride` apart. The second sets the stride.
 */
static bool follows(const struct lyap_lane_matrix *view, int32_t *stride, size_t count,
                    struct lyap_address address)
{
    int64_t distance = (int64_t)address.at - view->at;
    if (count == 1)
        *stride = (int32_t)distance;
    return address.array == view->array && distance == (int64_t)count * *stride;
}

void lyap_listing_step(struct lyap_listing *listing, struct lyap_lane_step step)
{
    LYAP_APPEND(listing->steps, listing->step_count, step);
}

void lyap_listing_entry(struct lyap_listing *listing, struct lyap_lane_step step)
{
    if (listing->step_count) {
        struct lyap_lane_step run = listing->steps[listing->step_count - 1];
        int32_t *a_stride = step.inner ? &run.a.down : &run.a.across;
        if (run.kernel == step.kernel && run.op == step.op && run.inner == step.inner &&
            (!step.inner || run.a.across == step.a.across) &&
            follows(&run.a, a_stride, run.columns,
                    (struct lyap_address){step.a.array, step.a.at}) &&
            follows(&run.b, &run.b.across, run.columns,
                    (struct lyap_address){step.b.array, step.b.at}) &&
            follows(&run.out, &run.out.across, run.columns,
                    (struct lyap_address){step.out.array, step.out.at})) {
            run.columns++;
            listing->steps[listing->step_count - 1] = run;
            return;
        }
    }
    step.columns = 1;
    lyap_listing_step(listing, step);
}

void lyap_listing_copy(struct lyap_listing *listing, struct lyap_address from,
                       struct lyap_address to)
{
    lyap_listing_entry(listing, (struct lyap_lane_step){.kernel = listing->kernels->copy,
                                                        .a = lyap_lane_matrix_at(from),
                                                        .out = lyap_lane_matrix_at(to)});
}

static bool find_view(const struct lyap_address *addresses, size_t rows, size_t columns,
                      struct lyap_lane_matrix *view)
{
    *view = lyap_lane_matrix_at(addresses[0]);
    for (size_t i = 0; i < rows; i++) {
        struct lyap_lane_matrix row = lyap_lane_matrix_at(addresses[i * columns]);
        if (!follows(view, &view->down, i, addresses[i * columns]))
            return false;
        for (size_t j = 1; j < columns; j++)
            if (!follows(&row, i ? &row.across : &view->across, j, addresses[i * columns + j]) ||
                (i && row.across != view->across))
                return false;
    }
    return true;
}

struct lyap_lane_matrix lyap_listing_matrix(struct lyap_listing *listing,
                                            const struct lyap_address *addresses, size_t rows,
                                            size_t columns, bool may_share)
{
    struct lyap_lane_matrix view;
    if (find_view(addresses, rows, columns, &view) && (may_share || view.array != LYAP_SHARED))
        return view;
    uint32_t array = lyap_listing_array(listing, rows * columns);
    for (size_t k = 0; k < rows * columns; k++)
        lyap_listing_copy(listing, addresses[k], lyap_address_in(array, k));
    return (struct lyap_lane_matrix){array, 0, (int32_t)(columns * LYAP_LANES), LYAP_LANES};
}

struct lyap_lane_matrix lyap_listing_panels(struct lyap_listing *listing,
                                            const struct lyap_address *addresses, size_t rows,
                                            size_t columns)
{
    struct lyap_lane_matrix view = {.array = LYAP_SHARED, .at = (uint32_t)listing->shared_count};
    for (size_t first = 0, width; first < columns; first += width) {
        width = lyap_panel(columns - first, listing->kernels->widest_panel);
        for (size_t k = 0; k < rows * width; k++) {
            struct lyap_address from = addresses[k / width * columns + first + k % width];
            struct lyap_address to = lyap_listing_share(listing, listing->shared[from.at]);
            if (!lyap_listing_is_constant(listing, from) && !lyap_address_is_zero(from))
                LYAP_APPEND(listing->copies, listing->copy_count,
                            (struct lyap_shared_copy){to.at, from.at});
        }
    }
    return view;
}
