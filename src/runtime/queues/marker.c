// Markers: the events that a program records, waits for and times.
#include "runtime/device.h"

#include <stdlib.h>

struct Marker {
  LIST_ENTRY(Marker) in_all;
  Point point;
  Event *event; // NULL on a device that does its work at once, where
  double made;  // this is its time
};

Status marker_new(Queue *queue, Marker **result) {
  Device *device = queue->device;
  Status status = device_prepare(device);
  if (status != STATUS_OK) {
    return status;
  }
  Marker *marker = malloc(sizeof *marker);
  if (!marker) {
    return fail_for_host_memory(&device->runtime->error);
  }
  *marker = (Marker){.point = {queue, ++queue->tick}, .made = runtime_clock()};
  LIST_INSERT_HEAD(&device->queues.markers, marker, in_all);
  status = device_record(queue, MOMENT_NOW, &marker->event);
  if (status != STATUS_OK) {
    marker_free(marker);
    return status;
  }
  *result = marker;
  return STATUS_OK;
}

void marker_free(Marker *marker) {
  device_free_event(marker->point.queue->device, marker->event);
  LIST_REMOVE(marker, in_all);
  free(marker);
}

void markers_close(Device *device) {
  for (Marker *marker = LIST_FIRST(&device->queues.markers), *next; marker; marker = next) {
    next = LIST_NEXT(marker, in_all);
    marker_free(marker);
  }
}

static void note_reached(const Marker *marker) {
  if (!point_is_finished(marker->point)) {
    marker->point.queue->finished = marker->point.tick;
  }
}

Status marker_wait(Marker *marker) {
  Device *device = marker->point.queue->device;
  Status status = device_prepare(device);
  if (status == STATUS_OK && marker->event) {
    status = device->driver->event_wait(device->connection, marker->event);
  }
  if (status == STATUS_OK) {
    note_reached(marker);
  }
  return status;
}

Status marker_poll(Marker *marker, bool *is_reached) {
  Device *device = marker->point.queue->device;
  *is_reached = !marker->event || point_is_finished(marker->point);
  Status status = device_prepare(device);
  if (status == STATUS_OK && !*is_reached) {
    status = device->driver->event_poll(device->connection, marker->event, is_reached);
  }
  if (*is_reached) {
    note_reached(marker);
  }
  return status;
}

Status marker_seconds(Marker *earlier, Marker *later, double *seconds) {
  Device *device = later->point.queue->device, *other = earlier->point.queue->device;
  if (device != other) {
    return FAIL(&device->runtime->error, STATUS_FAILED,
                "events on %s and %s share no clock: time each device by itself, or use gpu.clock",
                device->info.id, other->info.id);
  }
  Status status = marker_wait(earlier);
  status = status == STATUS_OK ? marker_wait(later) : status;
  *seconds = later->made - earlier->made;
  return status == STATUS_OK && later->event
             ? device->driver->event_seconds(device->connection, earlier->event, later->event, seconds)
             : status;
}

Status queue_await(Queue *queue, Marker *marker) {
  Device *device = queue->device;
  if (marker->point.queue->device != device || !marker->event) {
    return marker_wait(marker);
  }
  Status status = device_prepare(device);
  if (status == STATUS_OK && !point_is_finished(marker->point)) {
    queue->tick++;
    status = device->driver->stream_follow(queue->stream, marker->event);
  }
  return status;
}
