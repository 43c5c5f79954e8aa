#include "measure/statistics/gaussian_process.h"

#include <math.h>

#include "base/memory.h"

/* Two points' correlation is exp(-distance), and each axis adds to that distance: SLOPE for its whole length, STEP for
   any two values that differ, and POWER if only one of them is a power of two. */
static const float SLOPE = 0.45F, STEP = 0.12F, POWER = 0.15F;
/* A score is a rank as a standard normal quantile, and has this variance from noise. */
static const float NOISE = 0.01F;
/* Each power of two in a point is expected to lower its score by this much, since those tend to suit a GPU. */
static const float POWER_BONUS = 0.3F;
/* Only an improvement beyond this counts, which keeps a search from circling its best point. */
static const double MIN_IMPROVEMENT = 0.6;

/* Points lie in blocks, so that the compiler can vectorise over a block. */
enum { BLOCK = 16 };
typedef float lanes[BLOCK];

typedef struct {
    size_t axes, blocks, rows, max_rows;
    lanes *places, *powers; /* by block and axis */
    float *slopes, *steps;  /* by axis */
    lanes *factor;          /* by block and row: the Cholesky factor of the covariance, with a row per observation */
    float *mean, *variance; /* by point */
} posterior;

static void add_axis(posterior *self, const gaussian_process *given, size_t a)
{
    const gaussian_process_axis *axis = &given->axes[a];
    self->slopes[a] = axis->powers && axis->size > 1 ? SLOPE / (float)(axis->size - 1) : 0;
    self->steps[a] = axis->powers ? STEP : STEP + SLOPE;
    for (size_t i = 0; i < given->tried + given->candidates; i++) {
        uint32_t position = given->positions[i * self->axes + a];
        bool is_power = axis->powers && axis->powers[position];
        self->places[i / BLOCK * self->axes + a][i % BLOCK] = (float)position;
        self->powers[i / BLOCK * self->axes + a][i % BLOCK] = is_power ? POWER : 0;
        self->mean[i] -= is_power ? POWER_BONUS : 0;
    }
}

/* Returns the process before any observation. Its mean is 0 over the tried points, as that of their scores is. */
static posterior prior_of(const gaussian_process *given, size_t max_rows)
{
    size_t points = given->tried + given->candidates, blocks = (points + BLOCK - 1) / BLOCK, axes = given->axis_count;
    posterior self = {axes, blocks, .max_rows = max_rows};
    self.places = memory_new(blocks * axes, sizeof(lanes));
    self.powers = memory_new(blocks * axes, sizeof(lanes));
    self.slopes = memory_new(axes, sizeof(float));
    self.steps = memory_new(axes, sizeof(float));
    self.factor = memory_new(blocks * max_rows, sizeof(lanes));
    self.mean = memory_new(blocks * BLOCK, sizeof(float));
    self.variance = memory_new(blocks * BLOCK, sizeof(float));
    for (size_t a = 0; a < axes; a++)
        add_axis(&self, given, a);
    size_t centred = given->tried ? given->tried : points;
    float offset = 0;
    for (size_t i = 0; i < centred; i++)
        offset += self.mean[i] / (float)centred;
    for (size_t i = 0; i < points; i++) {
        self.mean[i] -= offset;
        self.variance[i] = 1;
    }
    return self;
}

static void free_posterior(posterior *self)
{
    void *arrays[] = {self->places, self->powers, self->slopes, self->steps, self->factor, self->mean, self->variance};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}

/* Gives the covariance of one point with a block's, after the observations so far. */
static void covariance(const posterior *self, size_t point, size_t block, float *restrict result)
{
    size_t own = point / BLOCK, lane = point % BLOCK;
    lanes sum = {0};
    for (size_t a = 0; a < self->axes; a++) {
        const float *places = self->places[block * self->axes + a], *powers = self->powers[block * self->axes + a];
        float place = self->places[own * self->axes + a][lane], power = self->powers[own * self->axes + a][lane];
        float slope = self->slopes[a], step = self->steps[a];
        for (size_t i = 0; i < BLOCK; i++) {
            float gap = fabsf(places[i] - place);
            sum[i] += slope * gap + (gap != 0 ? step : 0) + fabsf(powers[i] - power);
        }
    }
    for (size_t i = 0; i < BLOCK; i++)
        sum[i] = expf(-sum[i]);
    for (size_t row = 0; row < self->rows; row++) {
        float weight = self->factor[own * self->max_rows + row][lane];
#pragma GCC unroll 16
        for (size_t i = 0; i < BLOCK; i++)
            sum[i] -= weight * self->factor[block * self->max_rows + row][i];
    }
    for (size_t i = 0; i < BLOCK; i++)
        result[i] = sum[i];
}

/* Adds a row to the factor, and updates every point's mean and variance. */
static void observe(posterior *self, size_t point, float score)
{
    float scale = 1 / sqrtf(fmaxf(self->variance[point], 0) + NOISE), surprise = scale * (score - self->mean[point]);
    for (size_t block = 0; block < self->blocks; block++) {
        lanes found;
        covariance(self, point, block, found);
        for (size_t i = 0; i < BLOCK; i++) {
            float entry = self->factor[block * self->max_rows + self->rows][i] = scale * found[i];
            self->mean[block * BLOCK + i] += entry * surprise;
            self->variance[block * BLOCK + i] -= entry * entry;
        }
    }
    self->rows++;
}

static double normal_share(double z)
{
    return erfc(-z * M_SQRT1_2) / 2;
}

static double normal_density(double z)
{
    return exp(-z * z / 2) / sqrt(2 * M_PI);
}

/* Inverts normal_share by Newton's method, which from 0 never overshoots. */
static double normal_quantile(double share)
{
    double z = 0;
    for (double step = 1; fabs(step) > 1e-6; z -= step)
        step = (normal_share(z) - share) / normal_density(z);
    return z;
}

static double expected_improvement(const posterior *self, size_t point, double best)
{
    double deviation = sqrt(fmax(self->variance[point], 1e-9));
    double z = (best - MIN_IMPROVEMENT - self->mean[point]) / deviation;
    return deviation * (z * normal_share(z) + normal_density(z));
}

void gaussian_process_pick(const gaussian_process *self, size_t count, size_t *picked)
{
    posterior known = prior_of(self, self->tried + count);
    MEMORY_AUTO bool *is_picked = memory_new(self->candidates, sizeof *is_picked);
    double best = 0;
    for (size_t i = 0; i < self->tried; i++) {
        double score = normal_quantile(self->ranks[i]);
        observe(&known, i, (float)score);
        best = fmin(best, score);
    }
    for (size_t *next = picked; next < picked + count; next++) {
        double most = -INFINITY;
        for (size_t i = 0; i < self->candidates; i++) {
            double gain = is_picked[i] ? -INFINITY : expected_improvement(&known, self->tried + i, best);
            if (gain > most) {
                most = gain;
                *next = i;
            }
        }
        is_picked[*next] = true;
        observe(&known, self->tried + *next, known.mean[self->tried + *next]);
    }
    free_posterior(&known);
}
