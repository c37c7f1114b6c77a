"""Topic segmentation."""
