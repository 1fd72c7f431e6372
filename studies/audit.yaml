# An audit whose answer is known. It draws a clinic's photos of skin lesions, in which rulers lie mostly beside
# melanomas, and trains two networks: one where a ruler gives the class away, and one where it says nothing.
# It downloads nothing. For your own photos, replace `clinic` with `table`, `root` and `file`.
name: audit

models:
  uses_ruler: {train: {ruler_with_class: 0.95}, layers: &layers [conv1, conv2]}
  ignores_ruler: {train: {ruler_with_class: 0.5}, layers: *layers}

classes:
  melanoma:
    clinic: &clinic {patients: 5000, photos_each: 2}
    group: patient
    where: {diagnosis: melanoma}
    sample: 200
    expects: [mottled]
    rejects: [ruler]

# Each is matched on the diagnosis, because that column chooses the class.
concepts:
  mottled: {clinic: *clinic, where: {mottled: 1}, sample: 150}
  ruler: {clinic: *clinic, where: {ruler: 1}, sample: 150}

# A concept's rows are never among its negatives, so the whole table can be the pool.
negatives: {pool: {clinic: *clinic}, sets: 5, sizes: [50]}
