// Each thread builds a list of 1 to its index + 1 on the device heap, sums it and frees it.
struct Node {
    int value;
    Node *next;
};

__global__ void heap_list(int *sums)
{
    Node *head = nullptr;
    for (int value = 1; value <= threadIdx.x + 1; value++) {
        Node *node = (Node *)malloc(sizeof(Node));
        *node = {value, head};
        head = node;
    }
    int sum = 0;
    while (head) {
        Node *next = head->next;
        sum += head->value;
        free(head);
        head = next;
    }
    sums[threadIdx.x] = sum;
}
